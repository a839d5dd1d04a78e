#!/bin/sh
# Stand-ins for the commands of Android that need no app.
name=${0##*/}
case "$name $*" in
"getprop ") cat /tmp/properties ;;
"getprop sys.boot_completed") grep -q 'boot_completed\]: \[1' /tmp/properties && echo 1 || echo ;;
"dumpsys account")
    echo "User UserInfo{0:Owner:c13}:"
    sed -n 's/.standin.accounts.: .\(.\)./  Accounts: \1/p' /tmp/properties ;;
"wm density") echo "Physical density: 320" ;;
"wm dismiss-keyguard" | "chcon u:object_r:"*) ;;
"settings get "*) cat "/tmp/setting-$2-$3" 2>/dev/null || echo null ;;
"settings put "*) echo "$4" >"/tmp/setting-$2-$3" ;;
"screencap -p") printf '\211PNG\r\n\032\n' ;;
"pidof "*) cat "/tmp/pid-$1" 2>/dev/null ;;
"mount -t tmpfs tmpfs /system/etc/security/cacerts") rm -f "$4"/* ;;
"logcat -d -v threadtime "*)
    echo "--------- beginning of main"
    case "$*" in
    *'*:S') grep -E ' [EF] (AndroidRuntime|ActivityManager|DEBUG *): ' /tmp/log || true ;;
    *) cat /tmp/log ;;
    esac ;;
"su 0 "*)
    grep -q 'ro.debuggable\]: \[1' /tmp/properties || { echo "su: inaccessible or not found" >&2; exit 127; }
    shift
    exec "$@" ;;
*) echo "No stand-in for: $name $*" >&2; exit 1 ;;
esac
