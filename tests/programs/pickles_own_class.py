"""Pickles a class of its own script, and hands it to a function of that script in a `spawn` worker."""

import multiprocessing
import pickle


class Parcel:
    weight = 7


def weigh(parcel):
    return parcel.weight


if __name__ == "__main__":
    print(pickle.dumps(Parcel()))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(weigh, [Parcel(), Parcel()]))
        pool.close()
        pool.join()
