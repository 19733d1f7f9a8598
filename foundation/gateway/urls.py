from django.urls import path

from foundation.gateway import views

urlpatterns = [
    path("spend/calls/<int:call_id>/resolve/", views.resolve_call, name="call-resolve"),
    path("spend/calls/<int:call_id>/correct/", views.correct_call, name="call-correct"),
    path("spend/models/", views.model_list, name="models"),
    path("spend/models/refresh/", views.refresh_models, name="models-refresh"),
    path("spend/prices/update/", views.update_prices, name="prices-update"),
    path("spend/prices/", views.price_list, name="prices"),
    path("spend/prices/remove/", views.remove_price, name="price-remove"),
]
