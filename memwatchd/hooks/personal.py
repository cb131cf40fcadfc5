"""Answer where no project is served. The person's own rules hold there too, and they can add to them."""

from memwatchd.clients import Reply
from memwatchd.hooks.call import Call
from memwatchd.project.git import find_repository
from memwatchd.project.locate import real_path


def answer_elsewhere(call: Call) -> Reply | None:
    """Store a prompt that is meant for every project, or deny a tool call that breaks a personal rule."""
    if call.event.moment == "prompt":
        return _store_if_ordered(call)
    if call.event.moment == "before tool" and call.event.tool != "read":
        return _check_rules(call)
    return None


def _store_if_ordered(call: Call) -> Reply | None:
    from memwatchd.text.orders import read_order

    order = read_order(call.event.prompt)
    if order is None or not order.is_personal:
        return None
    from memwatchd.hooks.capture import store_order

    return store_order(call, order)


def _check_rules(call: Call) -> Reply | None:
    from memwatchd.hooks.rulebook import check_call, read_saved

    root = call.dirs.personal_file.parent
    book = read_saved(call.dirs, root)
    if book is None or not book.is_current():
        from memwatchd.hooks.rulebook_compiler import current_rulebook

        book = current_rulebook(call.dirs, root)
    tops = []
    for folder in map(real_path, call.event.folders):  # A glob is read from the top of each.
        repository = find_repository(folder)
        tops.append(str(repository.top if repository else folder))
    return check_call(call, book._replace(worktrees=tops))
