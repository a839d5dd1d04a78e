"""Tests an apk on an emulator, or on a device that the user named. It is installed nowhere else.

adapter     The entry point; config is its section of the settings.
package     What a sandbox read in the untrusted file; own_apps builds the probe and the typist.
backend     Where a device comes from: emulator boots one (sdk), attached leases one (tidying).
device      The device interface, over adb: installing, app, screen and actions do the work.
network     Shows that the direct way is closed, and opens the way to the proxy; trust installs its CA.
hierarchy   Reads a UI dump, as logcat reads a log. Neither does any I/O.
"""

from prelude_adapters.android.adapter import Android

__all__ = ["Android"]
