"""Runs a rendered pod's container as a process: its command, with its variables, secrets and mounts."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub.constants import HF_HOME

from tests.deploy.tools import entrypoint, image_variables, pods


@dataclass
class Container:
    spec: dict
    command: list[str]
    variables: dict[str, str]
    folder: Path


@dataclass
class Kubelet:
    objects: dict
    folder: Path
    secrets: dict[tuple[str, str], str]
    addresses: dict[str, str]
    """Stands in for the cluster's DNS."""

    def claim(self, name):
        """A volume's cache starts out as this user's, as if it had been copied there."""
        if not (folder := self.folder / "claims" / name).exists():
            folder.mkdir(parents=True)
            (folder / "cache").symlink_to(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        return folder

    def container(self, part, kind="containers"):
        pod, image = pods(self.objects)[part]["spec"], "triton" if part == "triton" else "workers"
        (spec,) = pod[kind]
        volumes = {volume["name"]: volume for volume in pod["volumes"]}
        mounts = {m["mountPath"]: self._mount(part, m["name"], volumes) for m in spec["volumeMounts"]}

        def here(word):
            for path, folder in mounts.items():
                if word.startswith(f"{path}/"):
                    return f"{folder}{word.removeprefix(path)}"
            return self.addresses.get(word, word)

        variables = image_variables(image)
        for source in spec.get("envFrom", []):
            variables |= self.objects["ConfigMap", source["configMapRef"]["name"]]["data"]
        variables |= {variable["name"]: self._value(variable) for variable in spec.get("env", [])}
        variables = {name: here(value) for name, value in variables.items()}
        scratch = self._mount(part, "tmp", volumes)
        variables |= {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "HOME": str(scratch)}
        command = spec.get("command", entrypoint(image)) + spec.get("args", [])
        command = [" ".join(map(here, argument.split(" "))) for argument in command]
        return Container(spec, command, variables | {"HF_HOME": HF_HOME}, scratch)

    def _value(self, variable):
        match variable:
            case {"value": str(value)}:
                return value
            case {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}:
                return self.secrets[name, key]
            case {"valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}:
                return "127.0.0.1"
        raise AssertionError(variable)

    def _mount(self, part, name, volumes):
        volume = volumes[name]
        if claim := volume.get("persistentVolumeClaim"):
            return self.claim(claim["claimName"])
        folder = self.folder / part / name
        folder.mkdir(parents=True, exist_ok=True)
        for source in volume.get("projected", {}).get("sources", []):
            for item in source["secret"]["items"]:
                (folder / item["path"]).write_text(self.secrets[source["secret"]["name"], item["key"]])
        return folder
