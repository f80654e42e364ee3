{"base": "tiny/mpnet", "lora": {"rank": 2, "alpha": 4}, "learning_rate": 0.01, "data": {"corpus": 0, "generated": 200}, "lesson_rows": 12}
