def test_every_witness_in_the_demo_names_the_simulated_fault_early(cli):
    outcome = cli("demo", "--json").json()
    witnesses = ("label", "alarm_fault", "envelope_fault", "eemd_label")
    assert {outcome[witness] for witness in witnesses} == {"outer-race"}
    assert 0 < outcome["alarm_severity"] < 0.5
