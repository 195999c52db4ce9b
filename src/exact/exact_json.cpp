#include "exact/exact_json.hpp"

namespace policyfit {
namespace {

Json make_projection_json(const ExactProjection& q) {
  Json json = {{"mean", q.mean},
               {"sd", q.sd},
               {"kl", q.kl},
               {"objective", q.objective},
               {"collision_rate", q.collision_rate}};
  if (q.mean_reward) {
    json.update({{"mean_reward", q.mean_reward},
                 {"unsquashed_mean", q.unsquashed.mean},
                 {"unsquashed_sd", q.unsquashed.sd}});
  }
  return json;
}

}  // namespace

void to_json(Json& json, const Reward& reward) {
  json = {{"bumps", Json::array()},
          {"temperature", reward.temperature},
          {"between", {reward.bounds.low, reward.bounds.high}}};
  for (const auto& [height, mean, sd] : reward.bumps)
    json["bumps"].push_back({{"height", height}, {"mean", mean}, {"sd", sd}});
}

void from_json(const Json& json, Reward& reward) {
  reward = {.temperature = json.at("temperature"),
            .bounds = {json.at("between").at(0), json.at("between").at(1)}};
  for (const Json& bump : json.at("bumps"))
    reward.bumps.push_back({bump.at("height"), bump.at("mean"), bump.at("sd")});
}

Json make_exact_json(const ExactPoint& point) {
  Json mixture = Json::array();
  for (const auto& [weight, mean, sd] : point.mixture)
    mixture.push_back({{"weight", weight}, {"mean", mean}, {"sd", sd}});
  Json optima = Json::array();
  for (const ExactProjection& q : point.e_projections)
    optima.emplace_back(make_projection_json(q))["global"] = q.is_global;
  return {
      {"sweep", point.sweep},
      {"mixture", mixture},
      {"reward", point.reward},
      {"entropy_weight", point.divergence.entropy_weight},
      {"alpha", point.divergence.alpha},
      {"between",
       point.collision_band ? Json{point.collision_band->low, point.collision_band->high} : Json()},
      {"collision_rate", point.collision_rate},
      {"mean_reward", point.mean_reward},
      {"m_projection", make_projection_json(point.m_projection)},
      {"e_projections", optima}};
}

Json make_exact_json(const ExactResult& exact) {
  Json json = {{"format", 1},
               {"title", exact.title},
               {"unit", exact.unit},
               {"results", Json::array()},
               {"transitions", Json::array()}};
  for (const ExactPoint& point : exact.results) json["results"].push_back(make_exact_json(point));
  for (const auto& [kind, sweep_value] : exact.transitions)
    json["transitions"].push_back({{"kind", kind}, {"at", sweep_value}});
  return json;
}

}  // namespace policyfit
