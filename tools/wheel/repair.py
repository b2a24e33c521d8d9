"""Has auditwheel bundle a wheel's libraries and tag it. Usage: repair.py PROCESSOR WHEEL"""

import sys
from unittest import mock

from auditwheel.main import main

processor, wheel = sys.argv[1:]
sys.argv[1:] = ["repair", "--only-plat", f"--plat=manylinux_2_28_{processor}", "-w", "dist", wheel]
# auditwheel repairs a wheel for any processor, but its --plat accepts only this machine's.
with mock.patch("platform.machine", return_value=processor):
    sys.exit(main())
