import argparse


def main() -> None:
    parser = argparse.ArgumentParser(prog="labels")
    parser.add_argument("text")
    parser.add_argument("--copies", type=int, default=1)
    args = parser.parse_args()
    for _ in range(args.copies):
        print(f"[ {args.text} ]")


if __name__ == "__main__":
    main()
