# The small model's lessons from the base model, to compare sizes.
base: HuggingFaceTB/SmolLM2-135M-Instruct
revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
data:
  corpus: 800
  suites: {mcp_registries: 100000, mcp_servers: 1}
  whole_subsets: [general]
  whole_areas: [broad]
  skip_subsets: [long, product, shape]
lora: {rank: 16, alpha: 32}
frozen_layers: 15
eight_bits: true
only_unsure: true
learning_rate: 1.0e-3
lesson_rows: 40
lesson_tools: 4
lessons_per_step: 2
validation_lessons: 40
