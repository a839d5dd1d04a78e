# Makes Debian's adbd look like an Android device. What Android would write to is led into /tmp.
ARG PARENT
FROM $PARENT
COPY . /android
RUN mkdir -p /data/local /system/etc/security \
    && ln -s /tmp/local /data/local/tmp \
    && ln -s /tmp/cacerts /system/etc/security/cacerts \
    && printf '%s\n' '#!/usr/bin/python3 -IS' 'import sys' 'sys.path.append("/android")' \
        'import commands' 'commands.main()' >/android/run \
    && chmod +x /android/run /android/*.sh \
    && for name in am input monkey nc pm uiautomator; do ln -s /android/run /usr/local/bin/$name; done \
    && for name in chcon dumpsys getprop logcat mount pidof screencap settings su wm; do \
        ln -s /android/simple.sh /usr/local/bin/$name; done \
    && python3 -m compileall -q /android
