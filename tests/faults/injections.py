"""The faults. Each does its harm, and returns when the harm is over: recovering is the product's job."""

import asyncio
import signal
import time
from contextlib import contextmanager
from functools import partial

import psutil
import psycopg

from tests.faults.posts import KILLS_THE_MODEL, KILLS_THE_WORKER, SLOW
from tests.faults.rig import until


@contextmanager
def _taken(run, services):
    """One of the services. The supervisor leaves it alone meanwhile, and any other of the same name."""
    service = run.random.choice(services)
    run.rig.in_hand.add(service.name)
    try:
        yield service
    finally:
        run.rig.in_hand.remove(service.name)


async def _restart(service, *, kill):
    if kill:
        service.process.kill()
    await asyncio.to_thread(service.stop)
    service.start()


async def kill_worker(role, run):
    with _taken(run, run.rig.workers_of(role)) as worker:
        await _restart(worker, kill=True)


async def freeze_worker(role, run):
    async def dropped():
        return await run.rig.members(role) < len(run.rig.workers_of(role))

    with _taken(run, run.rig.workers_of(role)) as worker:
        worker.process.send_signal(signal.SIGSTOP)
        await until(dropped, f"the group to drop {worker.name}")
        await asyncio.sleep(run.random.uniform(2, 4))  # The new owner gets ahead.
        worker.process.send_signal(signal.SIGCONT)


async def join_and_leave(role, run):
    """A rolling update: a new worker joins, and then an old one gets SIGTERM."""

    async def joined():
        return await run.rig.members(role) == len(run.rig.workers_of(role))

    with _taken(run, run.rig.workers_of(role)) as worker:
        run.rig.add_worker(role)
        await until(joined, f"a new {role} worker to join")
        process, asked = worker.process, time.monotonic()
        await asyncio.to_thread(worker.stop)
        run.rig.workers.remove(worker)
    run.stop_seconds.append(time.monotonic() - asked)
    if process.returncode not in {0, -signal.SIGSEGV}:
        run.rig.trouble[f"{worker.name} ended with {process.returncode} after SIGTERM"] += 1


async def kill_broker(run):
    with _taken(run, run.rig.brokers) as broker:
        await _restart(broker, kill=True)


async def kill_every_broker(run):
    with _taken(run, run.rig.brokers):
        await asyncio.gather(*(_restart(broker, kill=True) for broker in run.rig.brokers))


async def roll_brokers(run):
    for broker in run.rig.brokers:
        with _taken(run, [broker]):
            await _restart(broker, kill=False)
        await until(run.rig.brokers_are_in_step, "a broker to catch up")


async def restart_triton(run):
    with _taken(run, [run.rig.triton]) as triton:
        await _restart(triton, kill=False)


async def kill_triton_thrice(run):
    for _ in range(3):
        await until(run.rig.triton_answers, "Triton")
        await asyncio.sleep(run.random.uniform(0, 1))
        with _taken(run, [run.rig.triton]) as triton:
            await _restart(triton, kill=True)


async def kill_model_process(run):
    """Or the Python backend that started it. Triton stays up, and says that it is healthy."""
    if children := psutil.Process(run.rig.triton.process.pid).children(recursive=True):
        run.random.choice(children).kill()


async def kill_database(run):
    await asyncio.to_thread(run.rig.postgresql.kill)
    await asyncio.sleep(run.random.uniform(1, 8))
    run.rig.postgresql.service.start()
    await until(lambda: asyncio.to_thread(run.rig.postgresql.answers), "the database")


async def drop_database_connections(run):
    def drop():
        with psycopg.connect(run.rig.postgresql.url()) as connection:
            connection.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname <> 'postgres'"
            )

    for _ in range(20):
        await asyncio.to_thread(drop)
        await asyncio.sleep(run.random.uniform(0, 0.5))


async def _in_trouble(stand_in, trouble, run, records, until_read_by=()):
    """Until some seconds after a request has met it, or for a minute if none comes."""
    before, deadline = stand_in.troubled, time.monotonic() + 60

    async def was_met():
        return stand_in.troubled > before or time.monotonic() > deadline

    stand_in.trouble = trouble
    run.send(*records)
    await until(was_met, "a request")
    await asyncio.sleep(run.random.uniform(5, 10))
    await run.caught_up(until_read_by)
    stand_in.trouble = None
    run.unmet += stand_in.troubled == before


async def endpoint_answers(trouble, run):
    await _in_trouble(run.rig.endpoint, trouble, run, [run.posts.rumour()])


async def image_host_answers(trouble, run):
    """A 503 lasts until the posts are labelled, or another outage could hold them until it is over."""
    groups = ["screen"] * (trouble == "503")
    await _in_trouble(run.rig.image_host, trouble, run, run.posts.each_with_image(), groups)


async def receiver_answers(name, trouble, run):
    await _in_trouble(getattr(run.rig, name), trouble, run, [run.posts.rumour() for _ in range(8)])


async def unwanted_items(run):
    run.send(*(run.posts.unwanted() for _ in range(4)))


async def repeat_input(count, run):
    """As when a firehose reconnects, and goes on from an earlier cursor."""
    await asyncio.sleep(run.random.uniform(0, 10))
    run.send_again(count)


async def slow_verdict(run):
    run.send(run.posts.rumour(SLOW))


async def output_too_large(run):
    run.send(run.posts.too_large())


async def poison_post(name, run):
    run.send(run.posts.poison(name))


def _of_worker(role):
    return {
        f"{role} worker killed": partial(kill_worker, role),
        f"{role} worker frozen": partial(freeze_worker, role),
        f"{role} workers join and leave": partial(join_and_leave, role),
    }


# A round takes a fault from each lane, and injects them together.
LANES = [
    _of_worker("screen") | {"a post crashes the screen worker": partial(poison_post, KILLS_THE_WORKER)},
    _of_worker("verify"),
    _of_worker("queue"),
    _of_worker("deliver"),
    {"the database killed": kill_database, "the database's connections dropped": drop_database_connections},
    {
        "a broker killed": kill_broker,
        "every broker killed": kill_every_broker,
        "rolling restart of the brokers": roll_brokers,
        "Triton restarted": restart_triton,
        "Triton killed three times": kill_triton_thrice,
        "model process killed": kill_model_process,
        "a post crashes the model": partial(poison_post, KILLS_THE_MODEL),
    },
    {
        **{
            f"endpoint answers {trouble}": partial(endpoint_answers, trouble)
            for trouble in ["429", "500", "503", "a web page", "nonsense", "nothing"]
        },
        "slow verdict": slow_verdict,
        "output too large": output_too_large,
    },
    {
        f"image host answers {trouble}": partial(image_host_answers, trouble)
        for trouble in ["503", "429", "nothing", "a hang-up"]
    },
    {
        **{
            f"{name} answers {trouble}": partial(receiver_answers, name, trouble)
            for name in ["webhook", "ozone"]
            for trouble in ["404", "503", "nothing", "too late"]
        },
        "the webhook knows no such post": unwanted_items,
    },
    {f"the last {count} records come again": partial(repeat_input, count) for count in [50, 500]},
]
FAULTS = {name: fault for lane in LANES for name, fault in lane.items()}


def deal(faults, random):
    """Rounds with at least so many faults. Each lane is a deck, shuffled again when it runs out."""
    rounds = -(-faults // len(LANES))
    decks = [[name for _ in range(rounds) for name in random.sample(list(lane), len(lane))] for lane in LANES]
    return [[deck[number] for deck in decks] for number in range(rounds)]
