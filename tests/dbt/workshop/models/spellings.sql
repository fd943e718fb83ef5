select
  '{{ var("code") }} {{ var("lunch") }} {{ var("is_open") }} {{ "x" | as_bool }}' as vars,
  '{{ tojson({"a": [1, 2]}) }} {{ "o neil-smith".title() }} {{ 0.00001 }} {{ "ab" is sequence }}' as python,
  '{{ modules.re.sub("[0-9]+", "#", "a12b3") }} {{ "%05.1f" % 2.5 }}' as formats
