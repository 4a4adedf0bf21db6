import time

retry_delay = 2


def pause():
    time.sleep(retry_delay)
