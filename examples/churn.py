"""The Python builder on a table: python examples/churn.py Churn_Modelling.csv"""

import sys

from seqdsl import Predictor, Table
from seqdsl.layers import Dense
from seqdsl.models import Sequential
from seqdsl.optimizers import Adam
from seqdsl.utils import set_random_seed

set_random_seed(0)
data = Table(
    sys.argv[1], target="Exited", drop=["RowNumber", "CustomerId", "Surname"], test_split=0.2
)

model = Sequential()
model.add(Dense(6, activation="relu", input_dim=13))
model.add(Dense(6, activation="relu"))
model.add(Dense(1, activation="sigmoid"))
model.compile(optimizer=Adam(0.01), loss="binary_crossentropy", metrics=["accuracy"])
model.fit(data, epochs=10, batch_size=32)
model.export("churn.onnx")

customer = {
    "CreditScore": 600,
    "Geography": "France",
    "Gender": "Male",
    "Age": 40,
    "Tenure": 3,
    "Balance": 60000,
    "NumOfProducts": 2,
    "HasCrCard": 1,
    "IsActiveMember": 1,
    "EstimatedSalary": 50000,
}
print(Predictor("churn.onnx").predict_one(customer))
loss, accuracy = model.evaluate(data)
print(f"accuracy: {accuracy:.3f}")
