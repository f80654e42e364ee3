base: HuggingFaceTB/SmolLM2-135M-Instruct
layout: plain
data: {corpus: 0, generated: 10000}
lora: {rank: 16, alpha: 32, dropout: 0}
learning_rate: 8.0e-4
epochs: 1
lesson_rows: 32
shortlist: 30
validation_lessons: 32
save_steps: 125
