<?xml version="1.0" encoding="UTF-8"?>
{% set types = {"choice": "multiple_choice_question", "number": "numerical_question", "shape": "short_answer_question"} %}
{% macro material(text) %}<material><mattext texttype="text/html">{{ "<p>" ~ text | canvas ~ "</p>" }}</mattext></material>{% endmacro %}
{% macro field(label, entry) %}<qtimetadatafield><fieldlabel>{{ label }}</fieldlabel><fieldentry>{{ entry }}</fieldentry></qtimetadatafield>{% endmacro %}
{% macro feedback(name, text) %}<itemfeedback ident="{{ name }}_fb"><flow_mat>{{ material(text) }}</flow_mat></itemfeedback>{% endmacro %}
<questestinterop xmlns="http://www.imsglobal.org/xsd/ims_qtiasiv1p2">
<assessment ident="{{ ident }}" title="{{ exam.title }}">
<qtimetadata>{{ field("cc_maxattempts", 1) }}</qtimetadata>
<section ident="root_section">
{% for group in exam.groups %}
{% set number = loop.index %}
<section ident="{{ ident }}_{{ number }}" title="{{ group.quiz.chapter }} {{ group.id }}">
  <selection_ordering>
    <selection>
      <selection_number>1</selection_number>
      <selection_extension><points_per_item>1</points_per_item></selection_extension>
    </selection>
  </selection_ordering>
  {% for variant in group.variants %}
  {% set first_option = 1000 * number + 10 * loop.index %}
  <item ident="{{ ident }}_{{ number }}_{{ loop.index }}" title="{{ group.quiz.chapter }} {{ group.id }} {{ '%02d' % loop.index }}">
    <itemmetadata><qtimetadata>{{ field("question_type", types[variant.kind]) }}{{ field("points_possible", 1) }}</qtimetadata></itemmetadata>
    <presentation>
    {% if variant.kind == "choice" %}
      {{ material(variant.prompt) }}
      <response_lid ident="response1" rcardinality="Single">
        <render_choice>
          {% for option in variant.options %}
          <response_label ident="{{ first_option + loop.index0 }}">{{ material(option.text) }}</response_label>
          {% endfor %}
        </render_choice>
      </response_lid>
    {% else %}
      {{ material(variant.prompt ~ " *" ~ variant.answer.instruction ~ "*") }}
      <response_str ident="response1" rcardinality="Single">
        <render_fib fibtype="{{ 'Decimal' if variant.kind == 'number' else 'String' }}"><response_label ident="answer1"/></render_fib>
      </response_str>
    {% endif %}
    </presentation>
    <resprocessing>
      <outcomes><decvar maxvalue="100" minvalue="0" varname="SCORE" vartype="Decimal"/></outcomes>
      {% if variant.kind == "choice" %}
      {% for option in variant.options %}
      <respcondition continue="Yes">
        <conditionvar><varequal respident="response1">{{ first_option + loop.index0 }}</varequal></conditionvar>
        <displayfeedback feedbacktype="Response" linkrefid="{{ first_option + loop.index0 }}_fb"/>
      </respcondition>
      {% endfor %}
      {% else %}
      <respcondition continue="Yes">
        <conditionvar><other/></conditionvar>
        <displayfeedback feedbacktype="Response" linkrefid="general_fb"/>
      </respcondition>
      {% endif %}
      <respcondition continue="No">
        <conditionvar>
          {% if variant.kind == "choice" %}
          <varequal respident="response1">{{ first_option + variant.right }}</varequal>
          {% elif variant.kind == "number" %}
          <or>
            <varequal respident="response1">{{ variant.answer.value }}</varequal>
            <and>
              <vargte respident="response1">{{ variant.answer.value - variant.answer.margin }}</vargte>
              <varlte respident="response1">{{ variant.answer.value + variant.answer.margin }}</varlte>
            </and>
          </or>
          {% else %}
          {# Canvas reads a bare list as alternatives, and writes its own short answers so. #}
          {% for spelling in variant.answer.spellings %}
          <varequal respident="response1">{{ spelling }}</varequal>
          {% endfor %}
          {% endif %}
        </conditionvar>
        <setvar action="Set" varname="SCORE">100</setvar>
      </respcondition>
    </resprocessing>
    {% if variant.kind == "choice" %}
    {% for option in variant.options %}
    {{ feedback(first_option + loop.index0, option.reason) }}
    {% endfor %}
    {% else %}
    {{ feedback("general", variant.working ~ " The answer is " ~ variant.answer ~ ".") }}
    {% endif %}
  </item>
  {% endfor %}
</section>
{% endfor %}
</section>
</assessment>
</questestinterop>
