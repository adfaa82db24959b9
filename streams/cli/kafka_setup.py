"""`factstream topics` and `factstream acls`: what to ask of the people who run your Kafka."""

from operator import itemgetter


def topics() -> None:
    """List the topics to create beforehand, if the workers may not create them. It does not connect.

    Example: factstream topics
    """
    from streams.app.kafka import open_cluster
    from streams.cli.output import printer
    from streams.settings import load_settings

    wanted = open_cluster(load_settings()).topics
    with printer({column: itemgetter(column) for column in ("topic", "partitions", "config")}) as show:
        for name, config in wanted.managed().items():
            show({"topic": name, "partitions": wanted.partitions, "config": config})


def acls() -> None:
    """List the least ACLs that the workers and the commands need. It does not connect.

    Example: factstream acls
    """
    from streams.app.kafka import open_cluster
    from streams.cli.output import printer
    from streams.kafka.admin.acls import Acl, roles_by_acl
    from streams.settings import load_settings

    needed = roles_by_acl(open_cluster(load_settings()).topics)
    with printer({column: itemgetter(column) for column in (*Acl._fields, "roles")}) as show:
        for acl, roles in needed.items():
            show(acl._asdict() | {"roles": roles})
