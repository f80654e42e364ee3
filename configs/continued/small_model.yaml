base: HuggingFaceTB/SmolLM2-135M-Instruct
revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
data:
  # The encoder of 0.2.0 has not seen mcp_registries or the area `broad`, so it errs on them as it does in use.
  corpus: 800
  suites: {mcp_registries: 100000, mcp_servers: 1}
  whole_subsets: [general]
  whole_areas: [broad]
  # Serving cuts a long request into passages first, and a product's name or an id's shape seldom leaves a doubt.
  skip_subsets: [long, product, shape]
lora: {rank: 16, alpha: 32}
frozen_layers: 10
eight_bits: true
only_unsure: true
learning_rate: 3.0e-4
lesson_rows: 40
lesson_tools: 4
lessons_per_step: 3
validation_lessons: 40
