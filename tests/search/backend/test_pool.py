from threading import Thread

from search.backend.pool import Pool


def test_a_large_task_can_wait_behind_one_with_a_large_answer():
    tasks, answers = [b"a" * 5_000_000, b"b" * 5_000_000], []

    def exchange(pool):
        while not (workers := pool.usable()):
            list(pool.events(1))
        for task in tasks:
            pool.submit(workers[0], task)
        while pool.busy:
            answers.extend(event.answer for event in pool.events(1))

    with Pool(bytes.upper, cpus=1) as pool:
        # In a thread, a deadlock fails this test and does not stop the others.
        thread = Thread(target=exchange, args=(pool,), daemon=True)
        thread.start()
        thread.join(60)
        assert not thread.is_alive()
    assert answers == [task.upper() for task in tasks]
