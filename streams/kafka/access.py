"""Checks that workers have their topics and ACLs, without writing anything or disturbing one that runs."""

from collections.abc import Sequence

from streams.core.failures import Refusal
from streams.kafka.admin.acls import Acl, roles_by_acl
from streams.kafka.admin.client import AdminClient
from streams.kafka.cluster import Cluster
from streams.stages.retry import retry_on_outage


async def access_problems(cluster: Cluster, stages: Sequence[str]) -> list[str]:
    """A message for each missing topic or ACL."""
    problems = await cluster.topic_problems()
    async with cluster.admin() as admin, cluster.with_timeout():
        for acl, needing in roles_by_acl(cluster.topics, stages).items():
            if not await _is_granted(admin, acl, cluster.topics.inputs_of(needing[0])[0]):
                problems.append(f"missing ACL: {acl}, for {', '.join(needing)}")
    return problems


async def wait_for_access(cluster: Cluster, stage: str) -> None:
    """Waits while Kafka is down, but refuses a wrong set-up."""
    if problems := await retry_on_outage(lambda: access_problems(cluster, [stage])):
        raise Refusal("; ".join(problems))


async def _is_granted(admin: AdminClient, acl: Acl, input_topic: str) -> bool:
    is_prefix = acl.pattern == "prefixed"
    match acl.resource:
        case "topic":
            return await admin.may_use_topic(acl.name, acl.operation)
        case "group":
            return await admin.may_use_group(acl.name + "webhook" * is_prefix, acl.operation)
        case "transactional-id":
            return await admin.may_transact(acl.name + f"{input_topic}.0" * is_prefix)
