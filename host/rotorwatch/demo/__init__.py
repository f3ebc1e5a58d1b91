"""The whole product on simulated machines, with no download and no hardware."""
