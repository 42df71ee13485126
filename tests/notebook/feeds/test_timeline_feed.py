import time

import numpy as np

from gpuwidget.cuda import activity
from gpuwidget.notebook.feeds.timeline_feed import TimelineFeed
from tests.notebook.feeds.draining import drain


def column(updates, name):
    parts = [update["attachment"][slice(*update["columns"][name])] for update in updates]
    return np.frombuffer(b"".join(parts)).tolist()


def log(name, device=0, stream=0):
    return activity.log("kernel", name, device, stream, time.perf_counter())


def test_a_full_log_arrives_once_and_newest_first():
    last = [log("k") for _ in range(25_005)][-1]
    expected = list(range(last, last - 25_000, -1))
    assert column(drain(TimelineFeed(25_000)), "number") == expected


def test_a_timeline_makes_the_log_keep_ten_times_as_much(run_script):
    script = """
        from gpuwidget.cuda import activity
        def log(count):
            for _ in range(count):
                activity.log("mark", str(activity.count()), 0, 0, 0)
            rows, names = activity.read()
            assert names == [*map(str, rows["number"].tolist())]
            print(names[0], names[-1], len(activity.changed_since(0)[0]))
        log(150_000)
        activity.enlarge()
        log(10)
        log(1_000_000)
    """
    kept = run_script(script).stdout.splitlines()
    assert kept == ["50000 149999 100000", "50000 150009 100010", "150010 1150009 1000000"]


def test_many_long_names_are_spread_over_batches():
    drain(feed := TimelineFeed())
    names = [f"{n} " + "\N{GRINNING FACE}" * 100 for n in range(9000)]
    for name in names:
        log(name)
    updates = drain(feed)
    sent = [update["names"][int(n)] for update in updates for n in column([update], "name")]
    assert sent == names[::-1]


def test_an_entry_comes_again_with_its_device_times():
    drain(feed := TimelineFeed())
    number, _ = log("a", stream=2**64 - 1), log("b")
    [update] = drain(feed)
    streams = [update["streams"][int(place)] for place in column([update], "stream")]
    assert streams == [[0, "0x0"], [0, "0xffffffffffffffff"]]
    activity.set_device_times([(number, 5.0, 0.25)])
    updates = drain(feed)
    assert (column(updates, "number"), column(updates, "deviceDuration")) == ([number], [0.25])
