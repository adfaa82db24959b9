"""Builds Triton's client."""

import grpc

from streams.app.tls import tls_context
from streams.fndclip.triton import TritonModel
from streams.settings import Settings


def open_triton(settings: Settings) -> TritonModel:
    return TritonModel(settings.triton_url, _credentials(settings) if settings.triton_uses_tls else None)


def _credentials(settings: Settings) -> grpc.ChannelCredentials:
    ca, certificate, key = settings.triton_ca_file, settings.triton_certificate_file, settings.triton_key_file
    tls_context("triton", ca, certificate, key)  # gRPC would take a bad file, and then fail every call.
    return grpc.ssl_channel_credentials(*(file and file.read_bytes() for file in (ca, key, certificate)))
