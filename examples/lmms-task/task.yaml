# The example questions as a task for lmms-eval. Run it from the top of the repository.
task: moce_examples
dataset_path: json
dataset_kwargs:
  data_files:
    test: examples/questions.jsonl
test_split: test
output_type: generate_until
doc_to_visual: !function rows.visual
doc_to_text: !function rows.text
doc_to_target: !function rows.target
generation_kwargs:
  max_new_tokens: 16
  temperature: 0
metric_list:
  - metric: exact_match
    aggregation: mean
    higher_is_better: true
    ignore_case: true
