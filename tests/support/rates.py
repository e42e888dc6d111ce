from copy import copy

from pulsvault.rates import Ceiling


def lower(monkeypatch, module, name, most):
    """Puts a rate with a limit that a test can reach, and with nothing counted, in the place of that one."""
    rate = getattr(module, name)
    lowered = Ceiling(rate.what) if isinstance(rate, Ceiling) else copy(rate)
    lowered.most = most
    monkeypatch.setattr(module, name, lowered)
