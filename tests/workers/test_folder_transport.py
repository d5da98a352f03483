from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from overflight_workers.broker import Broker, celery_app, folder_url
from overflight_workers.record.tables import Queue
from overflight_workers.record.units import Ticket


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

    tickets = [Ticket("stitch", unit_id) for unit_id in range(100)]
    with closing(Broker(url)) as broker, ThreadPoolExecutor(3) as pool:
        sending = pool.submit(broker.send, tickets)
        first, second = pool.map(read, [sending, sending])
    assert sorted(first + second) == [(ticket.work, ticket.unit_id) for ticket in tickets]
