import pytest

from ialcore.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch, customers, new_customers):
    """run("fit ...") gives standard output; run.err is standard error. c.csv holds the customers."""
    monkeypatch.chdir(tmp_path)
    customers.to_csv("c.csv", index=False)
    new_customers.to_csv("unseen.csv", index=False)

    def command(line, *more, status=0):
        try:
            code = main([*line.split(), *map(str, more)])
        except SystemExit as stop:
            code = stop.code
        out, command.err = capsys.readouterr()
        assert code == status, command.err
        return out

    return command
