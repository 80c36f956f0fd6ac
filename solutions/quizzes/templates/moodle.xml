<?xml version="1.0" encoding="UTF-8"?>
{% set types = {"choice": "multichoice", "number": "numerical", "shape": "shortanswer"} %}
{% macro html(markdown) %}<text>{{ "<p>" ~ markdown | mathjax ~ "</p>" if markdown }}</text>{% endmacro %}
{% macro typed(text, fraction, reason="", margin=none) %}
  <answer fraction="{{ fraction }}" format="moodle_auto_format">
    <text>{{ text }}</text>
    <feedback format="html">{{ html(reason) }}</feedback>
    {% if margin is not none %}
    <tolerance>{{ margin }}</tolerance>
    {% endif %}
  </answer>
{%- endmacro %}
<quiz>
{% for group in exam.groups %}
<question type="category">
  <category><text>$course$/top/Transformers/{{ group.quiz.chapter }} {{ group.quiz.title | replace("/", "//") }}/{{ group.id }}</text></category>
</question>
{% for variant in group.variants %}
<question type="{{ types[variant.kind] }}">
  <name><text>{{ group.quiz.chapter }} {{ group.id }} {{ '%02d' % loop.index }}</text></name>
  <defaultgrade>1</defaultgrade>
  <penalty>0.3333333</penalty>
  {% if variant.kind == "choice" %}
  <questiontext format="html">{{ html(variant.prompt) }}</questiontext>
  <generalfeedback format="html">{{ html("") }}</generalfeedback>
  <single>true</single>
  <shuffleanswers>false</shuffleanswers>
  <answernumbering>ABCD</answernumbering>
  {% for option in variant.options %}
  <answer fraction="{{ 100 if option.is_right else 0 }}" format="html">
    {{ html(option.text) }}
    <feedback format="html">{{ html(option.reason) }}</feedback>
  </answer>
  {% endfor %}
  {% else %}
  <questiontext format="html">{{ html(variant.prompt ~ " *" ~ variant.answer.instruction ~ "*") }}</questiontext>
  <generalfeedback format="html">{{ html(variant.working ~ " The answer is " ~ variant.answer ~ ".") }}</generalfeedback>
  {% if variant.kind == "number" %}
{{ typed(variant.answer.value, 100, margin=variant.answer.margin) }}
{{ typed(variant.slip.value, 0, variant.slip_reason, variant.slip.margin) }}
  <unitgradingtype>0</unitgradingtype>
  <showunits>3</showunits>
  {% else %}
  <usecase>0</usecase>
  {% for spelling in variant.answer.spellings %}
{{ typed(spelling, 100) }}
  {% endfor %}
{{ typed(variant.slip, 0, variant.slip_reason) }}
  {% endif %}
  {% endif %}
</question>
{% endfor %}
{% endfor %}
</quiz>
