<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-understudy-model">
    <comment>Understudy model</comment>
    <icon name="understudy"/>
    <glob pattern="*.understudy"/>
  </mime-type>
</mime-info>
