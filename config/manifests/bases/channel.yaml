---
# "make catalog" fills in the version. Any earlier release upgrades straight to it.
schema: olm.channel
package: remora
name: candidate
entries:
  - name: remora.vVERSION
    skipRange: <VERSION
