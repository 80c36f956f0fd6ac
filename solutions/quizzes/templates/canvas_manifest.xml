<?xml version="1.0" encoding="UTF-8"?>
<manifest identifier="{{ ident }}_manifest" xmlns="http://www.imsglobal.org/xsd/imsccv1p1/imscp_v1p1">
  <metadata>
    <schema>IMS Content</schema>
    <schemaversion>1.1.3</schemaversion>
  </metadata>
  <organizations/>
  <resources>
    <resource identifier="{{ ident }}" type="imsqti_xmlv1p2">
      <file href="{{ ident }}/{{ ident }}.xml"/>
      <dependency identifierref="{{ ident }}_settings"/>
    </resource>
    <resource identifier="{{ ident }}_settings" type="associatedcontent/imscc_xmlv1p1/learning-application-resource" href="{{ ident }}/assessment_meta.xml">
      <file href="{{ ident }}/assessment_meta.xml"/>
    </resource>
  </resources>
</manifest>
