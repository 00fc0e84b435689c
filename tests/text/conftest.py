import time

import pytest

# Santiago changes its clocks at midnight, Kiritimati is 14 hours ahead and Kathmandu 5 hours 45.
ZONES = ["UTC", "America/Los_Angeles", "America/Santiago", "Pacific/Kiritimati", "Asia/Kathmandu"]


@pytest.fixture(scope="module", params=ZONES)
def zone(request):
    if not hasattr(time, "tzset"):
        pytest.skip("this system cannot change its time zone within a process")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", request.param)
        time.tzset()
        yield request.param
    time.tzset()
