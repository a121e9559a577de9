"""Fill the kernel cache once, so that parallel test workers do not each compile."""

from slimpyomo.drivers.warm_up import warm_up, warm_up_rules

if __name__ == "__main__":
    for logistic in (True, False):
        warm_up(logistic, silent=False)
    warm_up_rules(with_walk=True, silent=False)
