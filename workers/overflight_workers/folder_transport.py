"""kombu's filesystem transport, made safe for several processes that write and read at once.

The original lets a reader take a file that its writer has created but not yet filled, which kills the reader.
It also passes every message through the system's temporary folder, where a killed worker leaves it.
Here the lowest priority number goes first, as on Redis.
"""

import json
import os
import time
from pathlib import Path
from queue import Empty
from typing import Any

from kombu.transport import filesystem


class Channel(filesystem.Channel):
    supports_fanout = False  # nothing is broadcast, and the file of bindings is created with the same race

    def _put(self, queue: str, payload: Any, **options: Any) -> None:  # type: ignore[override]
        draft = Path(self.data_folder_out, f"{payload['properties']['priority']}_{time.time_ns()}_{os.getpid()}")
        draft.write_text(json.dumps(payload), encoding="utf-8")
        draft.rename(f"{draft}.{queue}.msg")

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for message in sorted(Path(self.data_folder_in).iterdir()):
            if message.name.endswith(f".{queue}.msg"):
                try:
                    text = message.read_text(encoding="utf-8")
                    message.unlink()  # succeeds for one reader only
                except FileNotFoundError:
                    continue
                return json.loads(text)
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel
