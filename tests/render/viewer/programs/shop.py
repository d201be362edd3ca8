"""A small shop: clerks take orders from their queues, price them, and write them to a ledger under one lock."""

import os
import queue
import threading
import time


class Catalogue:
    def price(self, item):
        return sum(self.discount(step) for step in range(40)) + item

    def discount(self, step):
        total = 0
        for turn in range(300):
            total += turn * step % 7
        return total


class Ledger:
    def __init__(self):
        self.lock = threading.Lock()
        self.file = os.open("ledger.txt", os.O_WRONLY | os.O_CREAT)

    def post(self, amount):
        with self.lock:
            os.write(self.file, b"%12d\n" % amount)
            confirm()


def confirm():
    time.sleep(0.004)


def parcels(count):
    return 1 if count < 2 else parcels(count - 1) + parcels(count - 2)


def serve(orders, catalogue, ledger):
    while (item := orders.get()) is not None:
        ledger.post(catalogue.price(item) + parcels(6))


def main():
    queues, catalogue, ledger = {n: queue.SimpleQueue() for n in (1, 2)}, Catalogue(), Ledger()
    clerks = [threading.Thread(target=serve, args=(queues[n], catalogue, ledger), name=f"clerk-{n}") for n in queues]
    for clerk in clerks:
        clerk.start()
    for item in [*range(30), None]:
        for orders in queues.values():
            orders.put(item)
    for clerk in clerks:
        clerk.join()


main()
