"""`factstream topics` and `factstream acls`: what to ask of the people who run your Kafka."""


def topics() -> None:
    """List the topics to create beforehand, if the workers may not create them. It does not connect.

    Example: factstream topics
    """
    from streams.app.kafka import open_cluster
    from streams.cli.output import print_rows
    from streams.settings import load_settings

    wanted = open_cluster(load_settings()).topics
    rows = (
        {"topic": name, "partitions": wanted.partitions_of(name), "config": config}
        for name, config in wanted.managed().items()
    )
    print_rows(rows, "topic", "partitions", "config")


def acls() -> None:
    """List the least ACLs that the workers and the commands need. It does not connect.

    Example: factstream acls
    """
    from streams.app.kafka import open_cluster
    from streams.cli.output import print_rows
    from streams.kafka.admin.acls import Acl, roles_by_acl
    from streams.settings import load_settings

    needed = roles_by_acl(open_cluster(load_settings()).topics)
    print_rows((acl._asdict() | {"roles": roles} for acl, roles in needed.items()), *Acl._fields, "roles")
