import json, os, threading, time
from contextlib import closing
from http.client import HTTPConnection, HTTPException

class Ids:
    def __init__(self, address="127.0.0.1:6464"):
        self.address, self.lock, self.batch = address, threading.Lock(), []

    def next(self) -> int:
        with self.lock:
            # After a fork, parent and child would otherwise hand out the same batch.
            if not self.batch or self.pid != os.getpid() or time.monotonic() > self.expiry:
                self.batch = self.fetch()
                self.pid, self.expiry = os.getpid(), time.monotonic() + 1
            return int(self.batch.pop(0))

    def fetch(self):
        deadline = time.monotonic() + 15
        while True:
            try:
                with closing(HTTPConnection(self.address, timeout=3)) as connection:
                    connection.request("POST", "/ids?count=100")
                    response = connection.getresponse()
                    if response.status != 200:
                        raise HTTPException(response.read())
                    return json.load(response)["ids"]
            except (OSError, HTTPException):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
