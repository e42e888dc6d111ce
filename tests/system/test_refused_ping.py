import pytest
import requests

from tests.support.postgresql import sql
from tests.support.waiting import eventually


@pytest.mark.postgresql
def test_a_ping_that_a_moments_outage_turned_away_is_excused(installation):
    api = installation.start_with_admin()
    heartbeat = {"kind": "monitor", "provider": "heartbeat", "config": {"period_seconds": 1, "grace_seconds": 60}}
    database = installation.environment["DATABASE_URL"]
    eventually(lambda: sql(database, "SELECT 1 FROM monitoring_webpresence WHERE away_from IS NULL"))
    job = api.post("/sources", {"project": "shop", "environment": "production", "path": "cron", **heartbeat})
    full = "BEGIN RAISE disk_full; END"
    sql(database, f"CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS '{full}'")
    sql(database, "CREATE TRIGGER outage BEFORE INSERT ON sources_result EXECUTE FUNCTION full_disk()")
    eventually(lambda: sql(database, "SELECT 1 FROM monitors_pingaddress WHERE expected_at < now()"))
    assert requests.get(job["ping_url"]).status_code == 503
    sql(database, "DROP TRIGGER outage ON sources_result")

    excuse = eventually(lambda: api.get(f"/sources/{job['id']}")["last_result"], every=0.2)
    assert (excuse["outcome"], excuse["reason"]) == ("inconclusive", "PulsVault was away when a ping may have come")
