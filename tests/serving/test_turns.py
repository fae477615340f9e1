from moce.server.turns import Ticket, Turns


def line(*clients):
    turns = Turns()
    for client in clients:
        turns.add(Ticket(client=client))
    return turns


def taken(turns, count):
    return "".join(turns.take().client for _ in range(count))


def test_clients_take_turns_however_much_each_has_sent():
    assert taken(line(*"aaaaabbbcc"), 10) == "abcabcabaa"


def test_a_new_client_goes_before_many_busy_ones():
    turns = line(*"abcdefghijklmnop" * 3)
    taken(turns, 24)
    turns.add(new := Ticket(client="z"))
    assert (turns.ahead(new), turns.take()) == (0, new)


def test_new_clients_without_end_do_not_starve_the_others():
    assert taken(line(*"aaa", *"bcdefghij"), 12) == "abcdaefghaij"
