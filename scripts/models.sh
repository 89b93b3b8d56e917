# shellcheck shell=bash
# Sourced after setup.sh: downloads the published models that examples and benchmarks read.
# shellcheck disable=SC2154

hub_version=1.32.0

# Prints the path of a Python that has Hugging Face's client.
provide_hub_client() {
  local folder=$root/build/hub
  if find_conda >/dev/null; then
    install_packages "$folder" "huggingface_hub=$hub_version" || return
  else
    install_wheels "$folder" "huggingface_hub==$hub_version" || return
  fi
  echo "$folder/bin/python"
}

# provide_model NAME: downloads it into build/models/NAME.
provide_model() {
  local model=$root/build/models/$1 python
  [[ -f $model/.fetched ]] && return
  python=$(provide_hub_client)
  say "Downloading the model into ${model#"$root"/}"
  "$python" "$root/scripts/fetch_model.py" "$1" "$model" >&2
  touch "$model/.fetched"
}
