"""The papers' experiments. Each paper_NAME module has `run(report: Report) -> None`."""
