"""Whole machines: as bad as the worst point, with each fault where it is strongest."""

from support.brokers import ROOT
from support.gateways import samples, until, until_state
from support.routes import route

DE = '[[machine.point]]\nname = "DE"\nfolder = "DE"\n'


def test_a_fault_at_several_points_is_put_where_it_is_strongest(works, pump):
    route(works.folder, 4, 1, level=0.2)
    route(works.folder.with_name("DE"), 4, 1)
    works.write(more=f'{DE}[[machine.point]]\nname = "Motor"\nport = "{pump.port}"')
    with works.running() as gateway:
        for name, state in (("NDE", "alarm"), ("DE", "alarm"), ("Motor", "ok")):
            until_state(gateway, state, f"Pump/{name}")
        (machine,), surveyed = (each.document for each in gateway.assemblies()), works.survey()
        assert (machine["severity"], machine["fault"]) == (surveyed.severity, "outer-race")
        assert (machine["point"], surveyed.named.point) == ("Pump/DE", "DE")
        assert (machine["state"], machine["unacknowledged"], machine["watched"]) == (
            "alarm",
            2,
            True,
        )
        assert (machine["points"][-1]["machine"], machine["points"][-1]["modbus_unit"]) == (
            "Pump/Motor",
            3,
        )
        grade = ("normal", "warning", "alarm", "danger").index(surveyed.severity)
        assert samples(gateway, "machine_severity") == [({"part_of": "Pump"}, grade)]
        [(labels, _)] = samples(gateway, "machine_fault")
        assert (labels["machine"], labels["fault"]) == ("Pump/DE", "outer-race")
        assert len(samples(gateway, "machine_point")) == 3


def test_a_node_and_a_folder_are_compared_by_what_each_hears(works, pump):
    route(works.folder, 4, 1, level=0.01)
    works.write(more=f'[[machine.point]]\nname = "Motor"\nport = "{pump.port}"')
    pump.device.steer(condition="outer-race")
    with works.running() as gateway:
        for name in ("NDE", "Motor"):
            until(lambda: gateway.machine(f"Pump/{name}").parts)  # noqa: B023
        (fault,) = gateway.assemblies()[0].document["faults"]
        assert (fault["fault"], fault["point"]) == ("outer-race", "Pump/Motor")


def test_a_machine_with_a_point_out_of_reach_is_not_watched(works):
    route(works.folder, 4)
    works.write(more='[[machine.point]]\nname = "Motor"\nport = "no-such-tty"')
    with works.running() as gateway:
        until_state(gateway, "ok", "Pump/NDE")
        machine = gateway.assemblies()[0].document
        assert (machine["state"], machine["watched"]) == ("offline", False)
        assert samples(gateway, "machine_watched") == [({"part_of": "Pump"}, 0)]


def test_mqtt_has_the_machine_a_folders_alarm_and_a_mistake_in_the_file(works, broker):
    def last(leaf):
        return [{}, *heard(f"{ROOT}/{leaf}")][-1]

    broker.start()
    route(works.folder, 4, 1)
    with broker.subscriber() as heard, works.running(mqtt=broker.url) as gateway:
        until(lambda: last("Pump/machine").get("fault") == "outer-race")
        assert until(lambda: last("Pump%2FNDE/alarm"))["file"] == "2024-05-01.csv"
        works.write(point="colour = 3")
        assert "point 'NDE'" in until(lambda: last("problems").get("problems"))["plant"]
        assert ({"part": "plant"}, 1) in samples(gateway, "gateway_problem")
        works.write()
        works.path.write_text(works.path.read_text().replace('"Pump"', '"Fan"'))
        until(lambda: last("Fan/machine").get("fault") and last("Pump/machine")["points"] == [])
        until(lambda: last("problems")["problems"] == {})
