"""A small payroll run for `scripts/demo`: it computes, recurses, waits, and writes and reads a file."""

import os
import tempfile
import time
from pathlib import Path

EMPLOYEES = 60_000


def tax(gross: int) -> int:
    return gross * (20 if gross < 4000 else 40) // 100


def payslip(employee: int) -> str:
    gross = 2500 + employee * 7919 % 3000
    return f"{employee:06d} {gross:6d} {gross - tax(gross):6d}\n"


def compute_payslips() -> list[str]:
    return [payslip(employee) for employee in range(EMPLOYEES)]


def headcount(levels: int) -> int:
    """The size of an organisation in which every manager has two reports."""
    return 1 if levels == 0 else 1 + headcount(levels - 1) + headcount(levels - 1)


def ask_bank() -> None:
    time.sleep(0.02)


def confirm_transfers() -> None:
    for _ in range(3):
        ask_bank()


def write_ledger(path: Path, payslips: list[str]) -> None:
    with path.open("w") as ledger:
        ledger.writelines(payslips)
        ledger.flush()
        os.fsync(ledger.fileno())


def audit_ledger(path: Path) -> int:
    total = 0
    with path.open() as ledger:
        for line in ledger:
            total += int(line.split()[2])
    return total


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        ledger = Path(folder, "ledger.txt")
        write_ledger(ledger, compute_payslips())
        confirm_transfers()
        print(f"Paid {audit_ledger(ledger):,} in an organisation of {headcount(17):,}.")


if __name__ == "__main__":
    main()
