from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from overflight_workers.broker import Broker, celery_app, folder_url
from overflight_workers.record.tables import Queue
from overflight_workers.record.tickets import Priority, Ticket


def test_racing_readers_get_each_message_whole_and_once(tmp_path):
    url = folder_url(tmp_path)

    def read(sending):
        taken = []
        with celery_app(url).connection_for_read() as connection:
            while True:
                last_look = sending.done()
                if message := connection.default_channel.basic_get(Queue.MAIN.value, no_ack=True):
                    taken.append((message.headers["task"], *message.decode()[0]))
                elif last_look:
                    return taken

    tickets = [Ticket("stitch", unit_id, Queue.MAIN.value, Priority.USUAL) for unit_id in range(100)]
    with closing(Broker(url)) as broker, ThreadPoolExecutor(3) as pool:
        sending = pool.submit(broker.send, tickets)
        first, second = pool.map(read, [sending, sending])
    assert sorted(first + second) == [(ticket.work, ticket.unit_id) for ticket in tickets]


@pytest.mark.parametrize("is_redis", [False, True])
def test_the_most_pressing_message_goes_first(tmp_path, request, is_redis):
    url = request.getfixturevalue("redis_url") if is_redis else folder_url(tmp_path)
    order = [Priority.USUAL, Priority.EARLY, Priority.USUAL, Priority.URGENT]
    with closing(Broker(url)) as broker, celery_app(url).connection_for_read() as connection:
        broker.send([Ticket("stitch", unit_id, Queue.MAIN.on("x"), each) for unit_id, each in enumerate(order)])
        assert (broker.backlog(["x"]), broker.backlog(["y"])) == (4, 0)
        taken = [connection.default_channel.basic_get(Queue.MAIN.on("x"), no_ack=True) for _ in order]
    assert [message.decode()[0][0] for message in taken] == [3, 1, 0, 2]
