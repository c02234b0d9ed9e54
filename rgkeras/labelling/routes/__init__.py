"""The page's routes, a module for each concern.

Those that touch the decisions are `async`, so they all run on one thread and a check holds until
the change is made. Slow work goes to another thread, with a copy of what it needs.
"""
