from collections import Counter

from training.threads import ThreadRace


def test_the_quicker_number_of_threads_is_kept_as_the_machine_changes():
    clock = [0.0]
    race = ThreadRace(4, lambda: clock[0])

    def taken(step_s):
        counts = Counter()
        for _ in range(2000):
            threads = race()
            clock[0] += step_s[threads]
            counts[threads] += 1
        return counts

    assert taken({1: 0.4, 4: 0.15})[4] > 1900
    assert taken({1: 0.8, 4: 4.0})[1] > 1850  # A race costs three steps in 75.
