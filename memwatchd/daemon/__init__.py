"""The daemon: it watches the projects, runs the guard at the right moments, and tells the person.

File events (`watcher`) and periodic jobs (`schedule`) put tasks on one agenda, and one thread (`worker`)
does them. Slow work goes to two child processes, `scanner` and `model_holder`.
"""
