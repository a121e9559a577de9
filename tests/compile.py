"""Fill the kernel cache once, so that parallel test workers do not each compile."""

from slimpyomo.kernels.warm_up import warm_up

if __name__ == "__main__":
    for folder in ("logistic", "zero_one", "rules"):
        warm_up(folder, silent=False)
