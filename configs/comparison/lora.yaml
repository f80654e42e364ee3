base: HuggingFaceTB/SmolLM2-135M-Instruct
layout: blocks
data: {corpus: 8000, generated: 10000}
lora: {rank: 16, alpha: 32, dropout: 0}
learning_rate: 8.0e-4
epochs: 2
lessons_per_step: 2
lesson_rows: 32
shortlist: 30
validation_lessons: 32
save_steps: 500
shortlist_base: sentence-transformers/all-mpnet-base-v2
