import os


def T(name, default):
    return float(os.environ.get("T_" + name, default))
