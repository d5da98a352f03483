import { api, at } from "../api/client";
import type { Model, ModelChange } from "../api/types";

export const changeModel = (model: Model, body: ModelChange) =>
  api.PATCH("/api/v1/models/{model_id}", { ...at({ model_id: model.id }), body });
