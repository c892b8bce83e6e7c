# Prints IDs from two threads in each of two processes, until standard input ends.
import json, os, sys, threading, time
from ids import Ids

ids = Ids(sys.argv[1])
stopped = threading.Event()

def print_id():
    os.write(1, (json.dumps({"id": str(ids.next())}) + "\n").encode())

def work():
    while not stopped.is_set():
        for _ in range(20):
            print_id()
        time.sleep(0.01)

print_id()  # The fork now copies a batch that is nearly full.
child = os.fork()
threads = [threading.Thread(target=work) for _ in range(2)]
for thread in threads:
    thread.start()
sys.stdin.read()
stopped.set()
for thread in threads:
    thread.join()
if child:
    os.waitpid(child, 0)
